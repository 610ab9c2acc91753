# From the repository's root:
#
#   CGO_ENABLED=0 GOOS=linux go build -o out/image/sim ./cmd/sim
#   docker build -t azsim:local -f examples/shards/Dockerfile out/image
#
# The image holds all of out/image. To explore your own controller, add it and a
# script that starts it before you build the image, and uncomment --with in job.yaml:
#
#   CGO_ENABLED=0 GOOS=linux sim build -o AZSIM/out/image/manager ./cmd/manager   # in your module
#   echo 'program provider ./manager' >out/image/with.txtar
FROM scratch
COPY . /
USER 65532
ENTRYPOINT ["/sim"]
