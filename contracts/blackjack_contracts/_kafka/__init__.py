"""How the service, the client and the commands reach Kafka. None of it is public.

Every use of aiokafka's private members is in this package, each with its reason.
"""
