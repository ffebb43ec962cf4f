# Put the three secret files in secrets/ (see docs/deploying.md), then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
images:
  - name: blackjack
    newName: blackjack # Put your own image's name here.
    newTag: 0.3.0
# Each name gets a hash of its content, so that a change of a key or setting rolls the pods.
configMapGenerator:
  - name: blackjack
    envs: [settings.env]
secretGenerator:
  - name: blackjack
    files:
      - secrets/keys.json
      - secrets/kafka-password
      - secrets/kafka-ca.pem
