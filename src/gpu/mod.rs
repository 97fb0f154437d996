//! Occupancy, launch parameters and AMD kernel descriptors.
