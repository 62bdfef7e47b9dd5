# RUN_FOLDER=$PWD/runs/demo docker compose -f serving/tf_serving/compose.yaml up
name: implicitce

services:
  tf-serving:
    build: .
    # TF Serving has no authentication, and any caller can replace its model config.
    ports:
      - "${BIND_ADDRESS:-127.0.0.1}:${GRPC_PORT:-8500}:8500"
      - "${BIND_ADDRESS:-127.0.0.1}:${REST_PORT:-8501}:8501"
    volumes:
      - type: bind
        source: "${RUN_FOLDER:?set it to the absolute path of a run's folder}/serving"
        target: /models/default
        read_only: true
        bind:
          create_host_path: false
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
