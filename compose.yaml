# oncoflow in service. Put these in a file .env beside this one, for your eyes only (chmod 600 .env):
#
#   WORKSPACE=/path/to/workspace
#   TZ=Europe/Paris
#   POSTGRES_PASSWORD=...
#   ONCOFLOW_PASSWORD=...     (12 characters or more)
#
# Start it:        docker compose up --detach
# Type a command:  docker compose exec worker oncoflow compare
#
# MLflow is at http://mlflow.localhost:5000 and Prefect at http://127.0.0.1:4200, for the user oncoflow.

x-oncoflow: &oncoflow
  build: .
  restart: unless-stopped
  # Runs leave finished processes behind, which only an init process clears away.
  init: true

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: oncoflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      POSTGRES_DB: mlflow
    configs:
      - source: prefect_database
        target: /docker-entrypoint-initdb.d/prefect.sql
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, oncoflow]
      interval: 5s
      retries: 20

  mlflow:
    <<: *oncoflow
    command: mlflow server --app-name basic-auth --host 0.0.0.0 --port 5000 --workers 1 --artifacts-destination /artifacts
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://oncoflow@postgres/mlflow
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow.localhost:5000,localhost:5000,127.0.0.1:5000
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS: http://mlflow.localhost:5000
      MLFLOW_AUTH_ADMIN_USERNAME: oncoflow
      MLFLOW_AUTH_ADMIN_PASSWORD: &password ${ONCOFLOW_PASSWORD:?set ONCOFLOW_PASSWORD}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${POSTGRES_PASSWORD}${ONCOFLOW_PASSWORD}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      PGPASSWORD: ${POSTGRES_PASSWORD}
    networks:
      # The worker finds this container by that name, and a browser finds the published port, so links work.
      default: {aliases: [mlflow.localhost]}
    ports:
      - 127.0.0.1:5000:5000
    volumes:
      - artifacts:/artifacts
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:5000/health')"]
      interval: 5s
      retries: 30

  prefect:
    <<: *oncoflow
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://oncoflow@postgres/prefect
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_SERVER_API_AUTH_STRING: oncoflow:${ONCOFLOW_PASSWORD}
      PREFECT_API_AUTH_STRING: oncoflow:${ONCOFLOW_PASSWORD}
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200,http://localhost:4200
      PGPASSWORD: ${POSTGRES_PASSWORD}
    ports:
      - 127.0.0.1:4200:4200
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 30

  worker:
    <<: *oncoflow
    command: oncoflow up
    environment:
      MLFLOW_TRACKING_URI: http://mlflow.localhost:5000
      MLFLOW_TRACKING_USERNAME: oncoflow
      MLFLOW_TRACKING_PASSWORD: *password
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: oncoflow:${ONCOFLOW_PASSWORD}
      TZ: ${TZ:?set TZ to the time zone of the schedules, such as Europe/Paris or UTC}
    volumes:
      - ${WORKSPACE:?set WORKSPACE to the folder with params.yaml}:/workspace
    depends_on:
      mlflow: {condition: service_healthy}
      prefect: {condition: service_healthy}

configs:
  prefect_database:
    content: CREATE DATABASE prefect;

volumes:
  postgres:
  artifacts:
