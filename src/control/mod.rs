//! Feedback controllers.
