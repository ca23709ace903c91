# Run `docker compose up` in this folder. The server has no authentication, so its ports are
# open to this machine only.
name: role-slu-task_dialogue
services:
  serving:
    image: tensorflow/serving:2.21.0
    platform: linux/amd64
    ports:
      - "127.0.0.1:8500:8500"
      - "127.0.0.1:8501:8501"
    volumes:
      - .:/models/task_dialogue:ro
    command:
      - --model_config_file=/models/task_dialogue/models.config
      # For batching. Every client must then pad its history to the model's window.
      # - --enable_batching
      # - --batching_parameters_file=/models/task_dialogue/batching.config
