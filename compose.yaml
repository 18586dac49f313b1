# A shared case bank, the app, and a cluster for experiments. docs/how-to/team.md has the steps.
name: dsagent

services:
  qdrant:
    image: qdrant/qdrant:${QDRANT_VERSION:-v1.21.0}
    restart: unless-stopped
    ports:
      - 127.0.0.1:6333:6333
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?choose a key for the bank and put it in .env}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - bank:/qdrant/storage

  app: &app
    build: .
    # It runs one command and ends, so `docker compose up` leaves it out.
    profiles: [app]
    depends_on: [qdrant]
    user: ${DSAGENT_USER:-1000:1000}
    group_add:
      - ${DOCKER_GID:-0}
    environment:
      QDRANT_URL: http://qdrant:6333
      QDRANT_API_KEY: ${QDRANT_API_KEY}
      # A name with no value is passed on only if your shell or .env sets it.
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      DSAGENT_MODEL:
      DSAGENT_AUTHOR:
    volumes:
      - ${DSAGENT_DATA:-.}:/data
      - models:/cache
      # Scripts run in sibling containers, which get no socket, no network and neither of these.
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock

  # For `dsagent bench --scheduler`. Dask runs whatever it is sent, so neither has a port on the host.
  scheduler:
    build: .
    profiles: [cluster]
    restart: unless-stopped
    entrypoint: [dask, scheduler]
    command: [--no-dashboard]

  worker:
    <<: *app
    profiles: [cluster]
    depends_on: [scheduler]
    restart: unless-stopped
    entrypoint: [dask, worker]
    command: ["tcp://scheduler:8786", --nthreads, "1", --memory-limit, "0", --no-dashboard]
    # A trial brings its task and its bank with it.
    volumes:
      - models:/cache
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock

volumes:
  bank:
  models:
