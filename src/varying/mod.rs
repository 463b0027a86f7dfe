//! Load that varies.
