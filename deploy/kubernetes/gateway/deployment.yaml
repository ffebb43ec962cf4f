apiVersion: apps/v1
kind: Deployment
metadata:
  name: blackjack-gateway
spec:
  replicas: 2 # More than one needs a ledger in PostgreSQL.
  minReadySeconds: 10
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: blackjack-gateway
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: blackjack
          image: blackjack:0.3.0
          args: [gateway]
          envFrom:
            - configMapRef: {name: blackjack-gateway}
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: blackjack-gateway, key: database-password}
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          lifecycle:
            preStop:
              sleep: {seconds: 5} # The proxy stops sending it bets first.
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 3
            timeoutSeconds: 2
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /etc/blackjack, readOnly: true}
            - {name: games, mountPath: /etc/games, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: blackjack-gateway, defaultMode: 288} # 0440
        - name: games
          configMap: {name: blackjack-games}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: blackjack-gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: blackjack-gateway
