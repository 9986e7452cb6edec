//! A `.npy` file that is mapped into memory, so that a rank reads only the rows that it works on.
#![allow(unsafe_code)]

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;
use resdag::Series;

use super::{label_of, npy};
use crate::{Reader, Table, codes};

struct Mapped {
    file: Mmap,
    values: Range<usize>,
}

impl AsRef<[f64]> for Mapped {
    fn as_ref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.file[self.values.clone()])
    }
}

impl Reader {
    /// The file as a table, if several ranks share it, it holds this machine's `f64` row after row,
    /// and no option asks for those to be changed.
    pub(super) fn map(&self, path: &Path) -> Option<Table> {
        if self.engine.ranks().size() == 1 || codes::has_numbers(&self.missing) {
            return None;
        }
        // SAFETY: the map is only read. Another program must not shorten the file meanwhile, as the
        // manual says.
        let file = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
        let (width, values) = npy::native_values(&file)?;
        let cells = Series::shared(Mapped { file, values }, width).ok()?;
        let mut table = Table::new(self, &label_of(path), npy::FORMAT, cells);
        table.is_mapped = true;
        Some(table)
    }
}
