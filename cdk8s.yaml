language: typescript
app: npx tsx examples/main.ts
# `npm run import` reads these and removes their descriptions first. The prefixes keep the three files, which share an
# API group, from overwriting each other.
imports:
  - application:=https://raw.githubusercontent.com/argoproj/argo-cd/v3.4.3/manifests/crds/application-crd.yaml
  - applicationset:=https://raw.githubusercontent.com/argoproj/argo-cd/v3.4.3/manifests/crds/applicationset-crd.yaml
  - appproject:=https://raw.githubusercontent.com/argoproj/argo-cd/v3.4.3/manifests/crds/appproject-crd.yaml
