# From the project's root: docker build -f deploy/Dockerfile -t blackjack:0.3.0 .
FROM python:3.11-slim AS build
RUN python -m venv --without-pip /opt/blackjack
WORKDIR /src
COPY deploy/requirements.txt pyproject.toml README.md ./
COPY contracts/blackjack_contracts contracts/blackjack_contracts
COPY services services
# The lock is only a constraint here, so that the image leaves out the `docker` extra.
RUN pip --python /opt/blackjack/bin/python install --no-cache-dir --constraint requirements.txt .

FROM python:3.11-slim
COPY --from=build /opt/blackjack /opt/blackjack
# A new volume mounted on this folder takes its owner.
RUN install -d -o 10001 -g 10001 -m 700 /var/lib/blackjack && install -d -o 10001 -g 10001 /srv/log
WORKDIR /var/lib/blackjack
USER 10001:10001
# Probes and Prometheus come from outside the container, so HTTP leaves loopback.
ENV PATH=/opt/blackjack/bin:$PATH \
    BLACKJACK_HTTP_HOST=0.0.0.0
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["blackjack"]
CMD ["serve"]
