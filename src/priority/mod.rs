//! Priority classes.
