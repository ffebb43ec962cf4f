# The query service, the notary and the archive's writer. None of them gets the master keys.
# Put the secret files in secrets/ (see docs/deploying.md), then: kubectl apply -k deploy/kubernetes/followers
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - api.yaml
  - notary.yaml
  - archive.yaml
  - service.yaml
patches:
  - path: follower.yaml
    target: {kind: Deployment}
images:
  - name: blackjack
    newName: blackjack # Put your own image's name here.
    newTag: 0.3.0
configMapGenerator:
  - name: blackjack-followers
    envs: [settings.env]
secretGenerator:
  - name: blackjack-followers
    files: [secrets/kafka-password, secrets/kafka-ca.pem]
  - name: blackjack-api
    files: [secrets/tokens.txt, secrets/database-password]
  - name: blackjack-notary
    files: [secrets/notary.key]
  - name: blackjack-archive
    envs: [secrets/s3.env]
