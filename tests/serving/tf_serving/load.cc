// Loads a SavedModel the way TF Serving does, and answers the calls in a file.
//
//   load VERSION CALLS ANSWERS [OP_LIBRARY]
//
// The wheel lacks TF Serving's messages, so both files borrow GraphDef: a node is a call, with
// the signature as its name and the tensors as its attributes.

#include <iostream>

#include "tensorflow/c/c_api.h"
#include "tensorflow/cc/saved_model/loader.h"
#include "tensorflow/core/platform/env.h"

namespace tf = tensorflow;

void Require(const absl::Status& status, const char* step) {
  if (status.ok()) return;
  std::cerr << step << " failed: " << status.message() << "\n";
  std::exit(1);
}

void Answer(const tf::SavedModelBundle& bundle, const tf::NodeDef& call, tf::NodeDef* answer) {
  const tf::SignatureDef& signature = bundle.GetSignatures().at(call.name());
  std::vector<std::pair<std::string, tf::Tensor>> feeds;
  for (const auto& [name, value] : call.attr()) {
    feeds.emplace_back(signature.inputs().at(name).name(), tf::Tensor());
    if (!feeds.back().second.FromProto(value.tensor())) std::abort();
  }
  std::vector<std::string> names, fetches;
  for (const auto& [name, info] : signature.outputs()) {
    names.push_back(name);
    fetches.push_back(info.name());
  }
  std::vector<tf::Tensor> outputs;
  Require(bundle.session->Run(feeds, fetches, {}, &outputs), "Run");
  for (size_t n = 0; n < outputs.size(); ++n) {
    outputs[n].AsProtoField((*answer->mutable_attr())[names[n]].mutable_tensor());
  }
}

int main(int argc, char** argv) {
  if (argc > 4) {
    TF_Status* status = TF_NewStatus();
    if (!TF_LoadLibrary(argv[4], status)) {
      Require(absl::UnknownError(TF_Message(status)), "TF_LoadLibrary");
    }
  }
  tf::SavedModelBundle bundle;
  Require(tf::LoadSavedModel({}, {}, argv[1], {"serve"}, &bundle), "LoadSavedModel");
  tf::GraphDef calls, answers;
  Require(tf::ReadBinaryProto(tf::Env::Default(), argv[2], &calls), "Reading");
  for (const tf::NodeDef& call : calls.node()) Answer(bundle, call, answers.add_node());
  Require(tf::WriteBinaryProto(tf::Env::Default(), argv[3], answers), "Writing");
}
