//! Logs of requests.
