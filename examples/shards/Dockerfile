# From the repository's root:
#
#   CGO_ENABLED=0 GOOS=linux go build -o out/image/sim ./cmd/sim
#   docker build -t azsim:local -f examples/shards/Dockerfile out/image
FROM scratch
COPY sim /sim
USER 65532
ENTRYPOINT ["/sim"]
