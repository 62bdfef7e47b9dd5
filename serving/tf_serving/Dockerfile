# No older than the TensorFlow that exports the models.
ARG TF_SERVING_VERSION=2.16.1
FROM tensorflow/serving:${TF_SERVING_VERSION}

# The model is mounted at /models/default, so that a new version needs no new image.
COPY models.config batching.config monitoring.config /etc/tf_serving/
USER 65534:65534
EXPOSE 8500 8501

ENTRYPOINT ["tensorflow_model_server", \
    "--port=8500", \
    "--rest_api_port=8501", \
    "--model_config_file=/etc/tf_serving/models.config", \
    "--enable_batching=true", \
    "--batching_parameters_file=/etc/tf_serving/batching.config", \
    "--monitoring_config_file=/etc/tf_serving/monitoring.config", \
    "--enable_grpc_healthcheck_service=true"]
