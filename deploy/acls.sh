#!/bin/sh
# Grants each role the least that it needs. The arguments go to Kafka's own tool:
#
#   deploy/acls.sh --bootstrap-server kafka:9093 --command-config admin.properties
#
# With KAFKA_ACLS=echo it prints the grants, and changes nothing. To run it twice is harmless.
set -eu

: "${KAFKA_ACLS:=kafka-acls.sh}"
: "${BLACKJACK_TOPIC_PREFIX:=blackjack}"
# With mutual TLS a principal is the certificate's subject, such as User:CN=blackjack-service.
: "${SERVICE:=User:blackjack-service}"
: "${GATEWAY:=User:blackjack-gateway}"
: "${PLAY_GATEWAY:=User:blackjack-play-gateway}"
: "${OPERATOR:=User:blackjack-operator}"
: "${AUDITOR:=User:blackjack-auditor}"
: "${FOLLOWER:=User:blackjack-follower}"
: "${TRIMMER:=User:blackjack-trimmer}"
# Whoever runs this. Unless that is a super user, nobody else can change an ACL afterwards.
: "${ADMIN:=User:blackjack-admin}"

p=$BLACKJACK_TOPIC_PREFIX

allow() {
  principal=$1
  shift
  "$KAFKA_ACLS" --add --allow-principal "$principal" "$@"
}

# The service writes to the command topics too: its expiries, and forwards. It reads the topics'
# settings to be sure that nothing in them expires early.
allow "$SERVICE" --operation Read --operation Write --operation DescribeConfigs \
  --topic "$p.bets" --topic "$p.actions" --topic "$p.control" --topic "$p.events" "$@"
allow "$SERVICE" --operation Read --operation Write --topic "$p.snapshots" "$@"
allow "$SERVICE" --operation Write --topic "$p.dead-letters" "$@"
allow "$SERVICE" --operation Read --group "$p.service" "$@"
allow "$SERVICE" --operation Write --transactional-id "$p.service." --resource-pattern-type prefixed "$@"

# Your own gateways and wallets. The client needs no group; a consumer of your own may.
allow "$GATEWAY" --operation Write --topic "$p.bets" --topic "$p.actions" "$@"
allow "$GATEWAY" --operation Read --topic "$p.events" --topic "$p.dead-letters" "$@"
allow "$GATEWAY" --operation Read --group "$p.gateway" --resource-pattern-type prefixed "$@"

# `blackjack gateway`. It opens players' own tables on control, where it could also close or void any.
allow "$PLAY_GATEWAY" --operation Write --topic "$p.bets" --topic "$p.actions" --topic "$p.control" "$@"
allow "$PLAY_GATEWAY" --operation Read --topic "$p.events" --topic "$p.dead-letters" "$@"

# Operators and the lobby. They write to actions because show_table goes there.
allow "$OPERATOR" --operation Write --topic "$p.control" --topic "$p.actions" "$@"
allow "$OPERATOR" --operation Read --topic "$p.events" --topic "$p.dead-letters" --topic "$p.snapshots" "$@"

allow "$AUDITOR" --operation Read --topic "$p.events" "$@"

# The query service, the notary and the archive's writer. They need no group.
allow "$FOLLOWER" --operation Read --topic "$p.events" "$@"

# For `archive trim`, and nothing else. Kafka's Delete also lets it delete the whole topic.
allow "$TRIMMER" --operation Read --operation Delete --topic "$p.events" "$@"
allow "$TRIMMER" --operation Read --topic "$p.snapshots" "$@"
allow "$TRIMMER" --operation Describe --group "$p.service" "$@"
# Kafka shows a group's offsets only to one who may describe their topics.
allow "$TRIMMER" --operation Describe --topic "$p.bets" --topic "$p.actions" --topic "$p.control" "$@"

# Where a resource with no ACL is open to all, as on Amazon MSK, any role could otherwise alter the
# cluster, and so grant itself anything. It comes last, since it shuts out all but the administrator.
allow "$ADMIN" --operation All --cluster "$@"
