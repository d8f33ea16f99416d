apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  greeting: hello
