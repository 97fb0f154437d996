//! What one GPU launch does, as a time model needs it.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::base::count::Count;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::number::Number;
use crate::target::ElementType;

macro_rules! work {
    ($($(#[doc = $doc:literal])+ $name:ident, $with:ident;)*) => {
        /// What one GPU launch does: its bytes, its FLOPs and each thread's accesses. A figure
        /// that nobody has stated is `None`. `docs/gpu-time.md` says what is then assumed.
        ///
        /// ```
        /// use vertexcost::{ElementType, Work};
        ///
        /// // y = a * x + y, with a thread for each element.
        /// let n = 1_000_000;
        /// let saxpy = Work::new(12 * n)
        ///     .with_flops(2 * n, ElementType::Float)
        ///     .with_loads_per_thread(2)
        ///     .with_stores_per_thread(1);
        /// assert_eq!(saxpy.bytes(), 12_000_000);
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table with `bytes`, and perhaps `flops`")]
        pub struct Work {
            #[serde(deserialize_with = "read", serialize_with = "write")]
            bytes: Count,
            #[serde(default, deserialize_with = "read", serialize_with = "write")]
            flops: Count,
            #[serde(default = "float", rename = "type")]
            element_type: ElementType,
            $(
                #[serde(default, deserialize_with = "read", serialize_with = "write")]
                #[serde(skip_serializing_if = "Option::is_none")]
                $name: Option<Count>,
            )*
            #[serde(default, skip_serializing_if = "std::ops::Not::not")]
            register_tiled: bool,
        }

        impl Work {
            /// The optional counts in files, with their meanings.
            #[cfg(feature = "cli")]
            pub(crate) const COUNTS: &[(&str, &str)] = &[$((stringify!($name), concat!($($doc),+))),*];

            /// A launch that reads and writes this many bytes in all, counting each once.
            #[inline]
            pub fn new(bytes: impl Into<Count>) -> Self {
                Self {
                    bytes: bytes.into(),
                    flops: Count::ZERO,
                    element_type: float(),
                    $($name: None,)*
                    register_tiled: false,
                }
            }

            $(
                $(#[doc = $doc])+
                #[inline]
                pub fn $name(&self) -> Option<Count> {
                    self.$name
                }

                #[doc = concat!("States [`Work::", stringify!($name), "`].")]
                #[inline]
                #[must_use]
                pub fn $with(mut self, $name: impl Into<Count>) -> Self {
                    self.$name = Some($name.into());
                    self
                }
            )*

            /// Faults are the largest counts, so this is one if any figure is.
            #[inline]
            fn largest(&self) -> Count {
                self.bytes.max(self.flops)$(.max(self.$name.unwrap_or_default()))*
            }
        }
    };
}

work! {
    /// The part of [`Work::bytes`] that is written.
    written_bytes, with_written_bytes;
    /// Bytes that are read again after their first read, from cache if they are still there.
    reread_bytes, with_reread_bytes;
    /// Bytes that a block reads or writes between the first read of a byte and the next.
    reuse_distance_bytes, with_reuse_distance_bytes;
    /// FLOPs spent on padding. They take time, but are not reported as work done.
    padding_flops, with_padding_flops;
    /// Load instructions of each thread, from global memory.
    loads_per_thread, with_loads_per_thread;
    /// Store instructions of each thread, to global memory.
    stores_per_thread, with_stores_per_thread;
    /// How often a thread waits for memory. Loads that are in flight together make one trip.
    trips_per_thread, with_trips_per_thread;
    /// Each thread's instructions besides its FLOPs, loads and stores.
    instructions_per_thread, with_instructions_per_thread;
    /// How often the threads of a block wait for one another.
    barriers_per_thread, with_barriers_per_thread;
}

impl Work {
    /// States the floating-point operations, and their type. A multiply-add is 2.
    #[inline]
    #[must_use]
    pub fn with_flops(self, flops: impl Into<Count>, element_type: ElementType) -> Self {
        Self { flops: flops.into(), element_type, ..self }
    }

    /// States [`Work::register_tiled`].
    #[inline]
    #[must_use]
    pub fn with_register_tiled(self, register_tiled: bool) -> Self {
        Self { register_tiled, ..self }
    }

    /// Bytes read and written, each counted once.
    #[inline]
    pub fn bytes(&self) -> Count {
        self.bytes
    }

    /// Floating-point operations.
    #[inline]
    pub fn flops(&self) -> Count {
        self.flops
    }

    /// The type of the data and the arithmetic: `float`, unless stated.
    #[inline]
    pub fn element_type(&self) -> ElementType {
        self.element_type
    }

    /// Whether successive multiply-adds share an operand, as in a tuned matrix product.
    #[inline]
    pub fn register_tiled(&self) -> bool {
        self.register_tiled
    }

    /// Checks that the figures agree. A vertex does so when it is given them.
    ///
    /// # Errors
    /// If a count is a fault, or more is written than [`Work::bytes`] allows.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.largest().get()?;
        match self.written_bytes {
            Some(written) if written > self.bytes => Err(too_much_written(written, self.bytes)),
            _ => Ok(()),
        }
    }
}

#[cold]
fn too_much_written(written: Count, bytes: Count) -> Error {
    let message = format!("`written_bytes` is a part of `bytes`, but {written} exceeds {bytes}");
    Error::new(ErrorKind::OutOfRange, message)
}

fn float() -> ElementType {
    ElementType::Float
}

/// People write large counts as `4e9`.
fn read<'de, D: Deserializer<'de>, T: From<Count>>(deserializer: D) -> Result<T, D::Error> {
    let number = Number::deserialize(deserializer)?;
    match number.count() {
        count if count.is_fault() => Err(de::Error::custom(format_args!(
            "expected a whole number from 0 to 2^63 - 1, not {number}"
        ))),
        count => Ok(count.into()),
    }
}

fn write<S: Serializer>(
    count: &(impl Copy + Into<Option<Count>>),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let count: Option<Count> = (*count).into();
    serializer.serialize_u64(count.unwrap_or_default().get().map_err(serde::ser::Error::custom)?)
}
