//! Worst-case stack use.
