---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: "@PLURAL@.@GROUP@"
spec:
  group: "@GROUP@"
  names:
    kind: "@KIND@"
    plural: "@PLURAL@"
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
