# Written by hand.
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web-legacy
  namespace: argocd
  labels:
    release: '1.10'
spec:
  project: default
  source:
    repoURL: https://git.example.com/web.git
    path: deploy
  destination:
    server: https://kubernetes.default.svc
    namespace: web-legacy
  syncPolicy:
    automated: {}
    syncOptions: [CreateNamespace=true]
