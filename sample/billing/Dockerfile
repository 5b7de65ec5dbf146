# Run `go mod vendor` first. The runtime is not published, so the build cannot download it.
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /billing .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /billing /billing
# Numeric, so that the kubelet can see that it is not root.
USER 65532:65532
ENTRYPOINT ["/billing"]
