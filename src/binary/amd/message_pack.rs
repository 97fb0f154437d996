//! Steps through MessagePack without building values. A large library has hundreds of megabytes
//! of it, and most is skipped.

use rmp::Marker;

/// Every method returns `None` at a value of another type or at the end of the data.
pub(super) struct Cursor<'a> {
    pub(super) rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    #[inline]
    fn take(&mut self, count: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(count).ok()?)
    }

    #[inline]
    fn marker(&mut self) -> Option<Marker> {
        self.rest.split_off_first().copied().map(Marker::from_u8)
    }

    #[inline]
    fn big_endian(&mut self, bytes: u64) -> Option<u64> {
        Some(self.take(bytes)?.iter().fold(0, |high, &byte| high << 8 | u64::from(byte)))
    }

    /// A whole number that is not negative, or a boolean as 0 or 1.
    #[inline]
    pub(super) fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let number = match self.marker()? {
            Marker::FixPos(number) => number.into(),
            Marker::False => 0,
            Marker::True => 1,
            Marker::U8 => self.big_endian(1)?,
            Marker::U16 => self.big_endian(2)?,
            Marker::U32 => self.big_endian(4)?,
            Marker::U64 => self.big_endian(8)?,
            _ => return None,
        };
        number.try_into().ok()
    }

    #[inline]
    pub(super) fn text(&mut self) -> Option<&'a [u8]> {
        let len = match self.marker()? {
            Marker::FixStr(len) => len.into(),
            Marker::Str8 => self.big_endian(1)?,
            Marker::Str16 => self.big_endian(2)?,
            Marker::Str32 => self.big_endian(4)?,
            _ => return None,
        };
        self.take(len)
    }

    /// Calls `item` to read each item of a list.
    #[inline]
    pub(super) fn list(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        let len = match self.marker()? {
            Marker::FixArray(len) => len.into(),
            Marker::Array16 => self.big_endian(2)?,
            Marker::Array32 => self.big_endian(4)?,
            _ => return None,
        };
        (0..len).try_for_each(|_| item(self))
    }

    /// Calls `value` with each key of a map, to read or skip its value.
    #[inline]
    pub(super) fn map(
        &mut self,
        mut value: impl FnMut(&'a [u8], &mut Self) -> Option<()>,
    ) -> Option<()> {
        let len = match self.marker()? {
            Marker::FixMap(len) => len.into(),
            Marker::Map16 => self.big_endian(2)?,
            Marker::Map32 => self.big_endian(4)?,
            _ => return None,
        };
        (0..len).try_for_each(|_| value(self.text()?, self))
    }

    /// Passes one value, however deeply it nests.
    pub(super) fn skip(&mut self) -> Option<()> {
        use Marker as M;
        let mut pending: u64 = 1;
        while pending > 0 {
            let (bytes, items) = match self.marker()? {
                M::FixPos(_) | M::FixNeg(_) | M::Null | M::False | M::True => (0, 0),
                M::U8 | M::I8 => (1, 0),
                M::U16 | M::I16 => (2, 0),
                M::U32 | M::I32 | M::F32 => (4, 0),
                M::U64 | M::I64 | M::F64 => (8, 0),
                M::FixStr(len) => (len.into(), 0),
                M::Str8 | M::Bin8 => (self.big_endian(1)?, 0),
                M::Str16 | M::Bin16 => (self.big_endian(2)?, 0),
                M::Str32 | M::Bin32 => (self.big_endian(4)?, 0),
                M::FixArray(len) => (0, len.into()),
                M::Array16 => (0, self.big_endian(2)?),
                M::Array32 => (0, self.big_endian(4)?),
                M::FixMap(len) => (0, 2 * u64::from(len)),
                M::Map16 => (0, 2 * self.big_endian(2)?),
                M::Map32 => (0, 2 * self.big_endian(4)?),
                // LLVM neither writes nor reads extension types.
                _ => return None,
            };
            self.take(bytes)?;
            pending = (pending - 1).checked_add(items)?;
        }
        Some(())
    }
}
