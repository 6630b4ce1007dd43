FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go run ./internal/notices /THIRD_PARTY_NOTICES.txt
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /toolweir ./cmd/toolweir

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates chromium chromium-sandbox fonts-liberation tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home toolweir \
 && install -d -o toolweir -g toolweir -m 700 /data
COPY --from=build /toolweir /usr/local/bin/toolweir
COPY --from=build /src/LICENSE /THIRD_PARTY_NOTICES.txt /usr/share/doc/toolweir/

# As root, Chromium would run without its sandbox.
USER 10001
WORKDIR /home/toolweir
ENV TOOLWEIR_HOME=/data
VOLUME /data
EXPOSE 8080

# tini reaps the processes that the browser and the servers leave behind.
ENTRYPOINT ["tini", "--", "toolweir"]
CMD ["serve"]
