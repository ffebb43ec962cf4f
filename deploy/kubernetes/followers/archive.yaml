apiVersion: apps/v1
kind: Deployment
metadata:
  name: blackjack-archive
spec:
  replicas: 1
  strategy: {type: Recreate} # The old writer stores what it holds before the new one starts.
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: blackjack-archive
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: blackjack
          # If one core can't keep up, add --jobs, and ask for a core and 512Mi for each job.
          args: [archive, write, --follow, --to, "s3://casino/events"]
          envFrom:
            - configMapRef: {name: blackjack-followers}
            - secretRef: {name: blackjack-archive}
