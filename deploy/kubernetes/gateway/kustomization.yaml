# The play gateway. It gets no master key.
# Put the secret files in secrets/ (see docs/deploying.md), then: kubectl apply -k deploy/kubernetes/gateway
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - services.yaml
images:
  - name: blackjack
    newName: blackjack # Put your own image's name here.
    newTag: 0.3.0
configMapGenerator:
  - name: blackjack-gateway
    envs: [settings.env]
  - name: blackjack-games
    files: [games.toml]
secretGenerator:
  - name: blackjack-gateway
    files:
      - secrets/kafka-password
      - secrets/kafka-ca.pem
      - secrets/wallet-secret.txt
      - secrets/tokens.txt
      - secrets/database-password
