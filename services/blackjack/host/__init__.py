"""What both transports need round the engine. All of it is synchronous."""
