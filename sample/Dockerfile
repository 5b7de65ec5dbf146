# From the repository's root: docker build -f sample/Dockerfile -t localhost/xihan-sample:dev .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY runtime runtime
COPY sample sample
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /app ./sample

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /app /app
# Numeric, so that the kubelet can see that it is not root.
USER 65532:65532
ENV XiHan__Kernel__StopTimeoutSeconds=25 XiHan__Server__HttpPort=8080
EXPOSE 8080
ENTRYPOINT ["/app"]
