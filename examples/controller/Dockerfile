# Build the program first: CGO_ENABLED=0 GOOS=linux go build -o controller .
FROM scratch
COPY controller /controller
USER 65532
ENTRYPOINT ["/controller"]
