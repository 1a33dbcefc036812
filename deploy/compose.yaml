# A hub and its PostgreSQL, for Docker or Podman. See docs/deploying.md. In deploy/.env:
#   PATCHDIFF_ROOT=/srv/shop     the repository, as an absolute path
#   PATCHDIFF_UID=1000           its owner
#   PATCHDIFF_GID=1000
name: patchdiff

x-image: &image
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      UID: ${PATCHDIFF_UID:?Set it to the user id of the repository's owner}
      GID: ${PATCHDIFF_GID:?Set it to the group id of the repository's owner}
  userns_mode: ${PATCHDIFF_USERNS:-}  # keep-id for rootless Podman.
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges"]

x-database: &database
  PATCHDIFF_DATABASE_URL: postgresql://patchdiff@/patchdiff?host=/run/postgresql

services:
  # It has no network. Only what mounts its socket can connect, so it needs no password or TLS.
  db:
    image: postgres:18
    network_mode: none
    environment:
      POSTGRES_USER: patchdiff
      POSTGRES_HOST_AUTH_METHOD: trust
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C --lc-ctype=C.UTF-8
    # Statements can hold users' text.
    command: [postgres, -c, default_toast_compression=lz4, -c, log_min_error_statement=panic]
    volumes:
      - database:/var/lib/postgresql
      - socket:/var/run/postgresql
    shm_size: 256m
    healthcheck:
      # Not the socket, on which a temporary server answers while the image sets itself up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=patchdiff]
      interval: 5s
      retries: 60
    stop_grace_period: 1m
    restart: unless-stopped

  # The hub never migrates a database that is not its own. This asks for it, before each start.
  migrate:
    <<: *image
    command: [migrate]
    network_mode: none
    environment: *database
    volumes:
      - socket:/run/postgresql
    healthcheck:
      disable: true
    depends_on:
      db:
        condition: service_healthy

  hub:
    <<: *image
    environment:
      <<: *database
      PATCHDIFF_WORKSPACE_ROOT: ${PATCHDIFF_ROOT:?Set it to the repository's absolute path}
      PATCHDIFF_LOG_FORMAT: json
    ports:
      - ${PATCHDIFF_PUBLISH:-127.0.0.1:4000}:4000
    volumes:
      - home:/data
      - socket:/run/postgresql
      # At the same path as outside, so that the workspace's name and absolute paths agree.
      - type: bind
        source: ${PATCHDIFF_ROOT}
        target: ${PATCHDIFF_ROOT}
        bind:
          create_host_path: false
    depends_on:
      migrate:
        condition: service_completed_successfully
    restart: unless-stopped

volumes:
  database:
  socket:
  home:
