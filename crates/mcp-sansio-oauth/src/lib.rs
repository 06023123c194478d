//! OAuth 2.1 for Model Context Protocol clients, as a pure sans-IO state machine.
