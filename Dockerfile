FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build
# Leaving out optional packages drops cdk8s-plus-27's `backport`, and the two hundred packages that it brings.
RUN npm ci --ignore-scripts --omit=dev --omit=optional

FROM node:24-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/lib lib
# The user `node`, by number, so that the kubelet can tell that it is not root.
USER 1000:1000
EXPOSE 8443 8080
ENTRYPOINT ["node", "/app/lib/cli/main.js"]
CMD ["serve"]
