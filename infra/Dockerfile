# The one image of every service. From the repository's root:
#
#   docker build --file infra/Dockerfile --tag onpolicy .

# Debian, because the binaries of chdb and ONNX Runtime need glibc.
FROM node:22-bookworm-slim AS base
WORKDIR /app

FROM base AS build
COPY package.json package-lock.json ./
# Every native dependency ships its binary. onnxruntime-node's script would fetch CUDA libraries.
RUN npm ci --ignore-scripts
COPY . .
RUN npx tsc -p tsconfig.build.json \
    && node infra/bundle-console.js \
    && chmod +x dist/services/cli/main.js \
    && npm prune --omit=dev --ignore-scripts \
    && rm -rf node_modules/onnxruntime-node/bin/*/darwin node_modules/onnxruntime-node/bin/*/win32

FROM base
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/models models
COPY --from=build /app/schemas schemas
COPY --from=build /app/dist dist
# A new volume takes its owner from the folder that it is mounted on.
RUN ln -s /app/dist/services/cli/main.js /usr/local/bin/onpolicy \
    && install -d -o node -g node /var/lib/onpolicy /var/lib/onpolicy/artifacts \
        /var/lib/onpolicy/downloads

ENV NODE_ENV=production \
    ORT_DISABLE_TELEMETRY=1 \
    HF_HOME=/var/lib/onpolicy/downloads \
    ONPOLICY_DATA=/var/lib/onpolicy \
    ONPOLICY_HOST=0.0.0.0
# The user `node`, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 4400
# No shell and no npm stands between, so SIGTERM reaches the service.
ENTRYPOINT ["onpolicy"]
CMD ["start"]
