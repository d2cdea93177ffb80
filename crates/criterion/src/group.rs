//! Groups, ids and throughput.

use std::fmt::Display;
use std::marker::PhantomData;

use crate::bencher::{offer, Bencher};
use crate::hidden;
use crate::measurement::Measurement;

/// Other crates match on all of the variants, so each version has exactly its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Throughput {
    Bytes(u64),
    Elements(u64),
    #[cfg(not(criterion = "0.3"))]
    BytesDecimal(u64),
    #[cfg(not(any(
        criterion = "0.3",
        criterion = "0.4",
        criterion = "0.5",
        criterion = "0.6"
    )))]
    Bits(u64),
    #[cfg(not(any(
        criterion = "0.3",
        criterion = "0.4",
        criterion = "0.5",
        criterion = "0.6",
        criterion = "0.7"
    )))]
    ElementsAndBytes {
        elements: u64,
        bytes: u64,
    },
}

impl Throughput {
    pub(crate) fn bytes(&self) -> u64 {
        match *self {
            Self::Bytes(bytes) => bytes,
            Self::Elements(_) => 0,
            #[cfg(not(criterion = "0.3"))]
            Self::BytesDecimal(bytes) => bytes,
            #[cfg(not(any(
                criterion = "0.3",
                criterion = "0.4",
                criterion = "0.5",
                criterion = "0.6"
            )))]
            Self::Bits(bits) => bits.saturating_add(7) / 8,
            #[cfg(not(any(
                criterion = "0.3",
                criterion = "0.4",
                criterion = "0.5",
                criterion = "0.6",
                criterion = "0.7"
            )))]
            Self::ElementsAndBytes { bytes, .. } => bytes,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BenchmarkId {
    pub(crate) function: Option<String>,
    pub(crate) parameter: Option<String>,
}

impl BenchmarkId {
    pub fn new<S: Into<String>, P: Display>(function: S, parameter: P) -> Self {
        Self {
            function: Some(function.into()),
            parameter: Some(parameter.to_string()),
        }
    }

    pub fn from_parameter<P: Display>(parameter: P) -> Self {
        Self {
            function: None,
            parameter: Some(parameter.to_string()),
        }
    }
}

pub trait IntoBenchmarkId {
    fn into_benchmark_id(self) -> BenchmarkId;
}

impl IntoBenchmarkId for BenchmarkId {
    fn into_benchmark_id(self) -> BenchmarkId {
        self
    }
}

impl<S: Into<String>> IntoBenchmarkId for S {
    fn into_benchmark_id(self) -> BenchmarkId {
        BenchmarkId {
            function: Some(self.into()),
            parameter: None,
        }
    }
}

pub struct BenchmarkGroup<'a, M: Measurement> {
    name: String,
    throughput: Option<Throughput>,
    criterion: PhantomData<&'a mut M>,
}

impl<M: Measurement> BenchmarkGroup<'_, M> {
    pub(crate) fn new(name: String) -> Self {
        Self {
            name,
            throughput: None,
            criterion: PhantomData,
        }
    }

    pub fn throughput(&mut self, throughput: Throughput) -> &mut Self {
        self.throughput = Some(throughput);
        self
    }

    pub fn bench_function<ID: IntoBenchmarkId, F>(&mut self, id: ID, benchmark: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>),
    {
        let id = id.into_benchmark_id();
        let parts = [
            Some(&*self.name),
            id.function.as_deref(),
            id.parameter.as_deref(),
        ];
        offer(&parts, self.throughput.as_ref(), benchmark);
        self
    }

    pub fn bench_with_input<ID: IntoBenchmarkId, F, I: ?Sized>(
        &mut self,
        id: ID,
        input: &I,
        mut benchmark: F,
    ) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
    {
        self.bench_function(id, |bencher| benchmark(bencher, hidden(input)))
    }

    pub fn finish(self) {}
}
