//! Waiting or leaving.
