# Publish the volume's folder log/, and nothing else in it. Then add --checkpoint with its URL.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: blackjack-notary
spec:
  replicas: 1
  strategy: {type: Recreate} # A second notary would refuse to start.
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: blackjack-notary
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: blackjack
          # If one core can't keep up, add --jobs, and ask for a core and 512Mi for each job.
          args: [notary, run, --follow, --signing-key, /etc/notary/notary.key, --log, log, --state, notary.state]
          envFrom:
            - configMapRef: {name: blackjack-followers}
          volumeMounts:
            - {name: own, mountPath: /etc/notary, readOnly: true}
            - {name: data, mountPath: /var/lib/blackjack}
      volumes:
        - name: own
          secret: {secretName: blackjack-notary, defaultMode: 288}
        - name: data
          persistentVolumeClaim: {claimName: blackjack-notary}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: blackjack-notary
spec:
  accessModes: [ReadWriteOncePod]
  resources:
    requests: {storage: 100Gi}
