//! The communicator on MPI.

use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};

/// The most values in one message, since MPI counts in 32 bits.
const LONGEST: usize = 1 << 27;
const VALUES: i32 = 1;
const MESSAGE: i32 = 2;

pub(crate) struct World {
    rank: usize,
    size: usize,
}

impl World {
    pub(crate) fn new() -> Self {
        let world = SimpleCommunicator::world();
        Self {
            rank: world.rank() as usize,
            size: world.size() as usize,
        }
    }
}

impl resdag_core::Communicator for World {
    fn rank_and_size(&self) -> (usize, usize) {
        (self.rank, self.size)
    }

    fn all_gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let world = SimpleCommunicator::world();
        let mut lengths = vec![0usize; self.size];
        world.all_gather_into(&bytes.len(), &mut lengths[..]);
        if lengths.iter().sum::<usize>() > LONGEST {
            let of_rank = |(rank, &length): (usize, &usize)| {
                let mut own = if rank == self.rank {
                    bytes.to_vec()
                } else {
                    vec![0; length]
                };
                own.chunks_mut(LONGEST)
                    .for_each(|chunk| world.process_at_rank(rank as i32).broadcast_into(chunk));
                own
            };
            return lengths.iter().enumerate().map(of_rank).collect();
        }
        let counts = Vec::from_iter(lengths.iter().map(|&length| length as i32));
        let starts = Vec::from_iter(counts.iter().scan(0, |start, count| {
            Some(std::mem::replace(start, *start + count))
        }));
        let mut all = vec![0u8; lengths.iter().sum()];
        world.all_gather_varcount_into(
            bytes,
            &mut PartitionMut::new(&mut all[..], counts, &starts[..]),
        );
        starts
            .iter()
            .zip(lengths)
            .map(|(&start, length)| all[start as usize..][..length].to_vec())
            .collect()
    }

    fn exchange(&self, sends: &[(usize, &[f64])], receives: &mut [(usize, &mut [f64])]) {
        let world = SimpleCommunicator::world();
        mpi::request::scope(|scope| {
            let chunks = sends.iter().flat_map(|&(rank, values)| {
                values
                    .chunks(LONGEST)
                    .map(move |chunk| (rank as i32, chunk))
            });
            let requests = Vec::from_iter(chunks.map(|(rank, chunk)| {
                world
                    .process_at_rank(rank)
                    .immediate_send_with_tag(scope, chunk, VALUES)
            }));
            for (rank, values) in receives {
                values.chunks_mut(LONGEST).for_each(|chunk| {
                    _ = world
                        .process_at_rank(*rank as i32)
                        .receive_into_with_tag(chunk, VALUES)
                });
            }
            requests
                .into_iter()
                .for_each(|request| request.wait_without_status());
        });
    }

    fn send(&self, rank: usize, bytes: &[u8]) {
        SimpleCommunicator::world()
            .process_at_rank(rank as i32)
            .send_with_tag(bytes, MESSAGE);
    }

    fn receive(&self) -> Option<(usize, Vec<u8>)> {
        let world = SimpleCommunicator::world();
        let sender = world
            .any_process()
            .immediate_probe_with_tag(MESSAGE)?
            .source_rank();
        Some((
            sender as usize,
            world
                .process_at_rank(sender)
                .receive_vec_with_tag(MESSAGE)
                .0,
        ))
    }
}
