use nalgebra::{DMatrixViewMut, Dyn, U1};
use pulp::Simd;

use super::Accumulator;
use crate::kernels::{Buffer, Dispatcher, Kernel, Vector, zeroed};
use crate::{Engine, Error, Result};

/// The rows in a block: enough for a rank update to run at full speed.
const BLOCK_ROWS: usize = 512;
/// One cache line more than a block's rows, so that its columns do not all compete for the same
/// cache sets.
const STRIDE: usize = BLOCK_ROWS + 8;

/// Gathers the rows that batched steps produce into blocks for an [`Accumulator`].
pub struct Intake {
    accumulator: Accumulator,
    /// Column after column.
    block: Buffer<f64>,
    filled: usize,
    /// The weight of each row in the block, if the rows have any.
    weights: Vec<f64>,
    dispatcher: Dispatcher,
}

impl Intake {
    /// The memory of the block.
    pub fn bytes(features: usize, outputs: usize) -> f64 {
        8.0 * STRIDE as f64 * (features as f64 + outputs as f64)
    }

    /// An intake that feeds `accumulator`.
    pub fn new(accumulator: Accumulator, engine: &Engine) -> Self {
        let block = zeroed(STRIDE * accumulator.width());
        Self {
            accumulator,
            block,
            filled: 0,
            weights: Vec::new(),
            dispatcher: Dispatcher::new(engine.simd()),
        }
    }

    /// Takes a row from each of the `chosen` lanes, in rising order, of interleaved features and
    /// targets. `weights` has a positive weight for each lane, or is always empty.
    ///
    /// # Errors
    /// If the widths are wrong, or a full block is not finite.
    pub fn push(
        &mut self,
        frames: [&[f64]; 2],
        lanes: usize,
        chosen: &[usize],
        weights: &[f64],
        engine: &Engine,
    ) -> Result<()> {
        Error::check_size(
            "features and targets",
            self.accumulator.width() * lanes,
            frames[0].len() + frames[1].len(),
        )?;
        for chosen in chosen.chunks(BLOCK_ROWS) {
            if self.filled + chosen.len() > BLOCK_ROWS {
                self.flush(engine)?;
            }
            self.dispatcher.run(&mut CopyLanes {
                frames,
                lanes,
                chosen,
                block: &mut self.block,
                first_row: self.filled,
            });
            self.filled += chosen.len();
            let of_chosen = chosen.iter().map_while(|&lane| weights.get(lane));
            self.weights.extend(of_chosen);
        }
        Ok(())
    }

    /// Hands the rows so far to the accumulator.
    ///
    /// # Errors
    /// If they are not finite.
    pub fn flush(&mut self, engine: &Engine) -> Result<()> {
        let rows = Dyn(std::mem::take(&mut self.filled));
        let columns = Dyn(self.accumulator.width());
        let block = DMatrixViewMut::from_slice_with_strides_generic(
            &mut self.block,
            rows,
            columns,
            U1,
            Dyn(STRIDE),
        );
        let outcome = self.accumulator.add_weighted(block, &self.weights, engine);
        self.weights.clear();
        outcome
    }

    /// The accumulator, with every row in it.
    ///
    /// # Errors
    /// As [`flush`](Self::flush).
    pub fn finish(mut self, engine: &Engine) -> Result<Accumulator> {
        self.flush(engine)?;
        Ok(self.accumulator)
    }
}

struct CopyLanes<'a> {
    frames: [&'a [f64]; 2],
    lanes: usize,
    chosen: &'a [usize],
    block: &'a mut [f64],
    first_row: usize,
}

impl Kernel for CopyLanes<'_> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S) {
        let width = Vector::<f64, S>::WIDTH;
        let mut row = self.first_row;
        for run in self.chosen.chunk_by(|a, b| a + 1 == *b) {
            let mut columns = self.block.as_chunks_mut::<STRIDE>().0.iter_mut();
            for frame in self.frames {
                for (values, column) in frame.chunks_exact(self.lanes).zip(&mut columns) {
                    let from = &values[run[0]..][..run.len()];
                    let to = &mut column[row..][..run.len()];
                    for (from, to) in from.chunks(width).zip(to.chunks_mut(width)) {
                        Vector::<f64, S>::load(simd, from).store(to);
                    }
                }
            }
            row += run.len();
        }
    }
}
