# For receipts, add --log with the published log's URL, and --log-key.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: blackjack-api
spec:
  replicas: 2
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: blackjack-api
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: blackjack
          args: [api, --database, "postgresql://blackjack@postgres/blackjack", --token-file, /etc/api/tokens.txt]
          envFrom:
            - configMapRef: {name: blackjack-followers}
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: blackjack-api, key: database-password}
          volumeMounts:
            - {name: own, mountPath: /etc/api, readOnly: true}
      volumes:
        - name: own
          secret: {secretName: blackjack-api, defaultMode: 288}
---
apiVersion: v1
kind: Service
metadata:
  name: blackjack-api
spec:
  selector:
    app.kubernetes.io/name: blackjack-api
  ports:
    - {name: http, port: 8000, targetPort: http}
