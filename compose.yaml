# oncoflow in service: WORKSPACE=/path/to/workspace POSTGRES_PASSWORD=... docker compose up
# Ports are published on loopback only, since neither UI asks for a password.

x-oncoflow: &oncoflow
  build: .
  restart: unless-stopped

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
    command: mlflow server --host 0.0.0.0 --port 5000 --workers 1 --artifacts-destination /artifacts
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://oncoflow@postgres/mlflow
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      PGPASSWORD: ${POSTGRES_PASSWORD}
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
      MLFLOW_TRACKING_URI: http://mlflow:5000
      PREFECT_API_URL: http://prefect:4200/api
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
