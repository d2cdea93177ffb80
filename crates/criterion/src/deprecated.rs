//! The ways to define benchmarks that Criterion 0.3 deprecated and 0.4 removed.

use std::fmt::Debug;

use crate::bencher::{offer, Bencher};
use crate::measurement::{Measurement, WallTime};
use crate::{Criterion, Throughput};

type Function<T, M> = Box<dyn FnMut(&mut Bencher<'_, M>, &T)>;
type ThroughputOf<T> = Box<dyn Fn(&T) -> Throughput>;

pub struct Fun<T, M: Measurement = WallTime>(String, Function<T, M>);

impl<T, M: Measurement> Fun<T, M> {
    pub fn new<F>(name: &str, function: F) -> Self
    where
        F: FnMut(&mut Bencher<'_, M>, &T) + 'static,
    {
        Self(name.into(), Box::new(function))
    }
}

pub struct ParameterizedBenchmark<T, M: Measurement = WallTime> {
    functions: Vec<Fun<T, M>>,
    parameters: Vec<T>,
    throughput: Option<ThroughputOf<T>>,
}

impl<T, M: Measurement> ParameterizedBenchmark<T, M> {
    fn of(functions: Vec<Fun<T, M>>, parameters: Vec<T>) -> Self {
        Self {
            functions,
            parameters,
            throughput: None,
        }
    }

    pub fn new<S: Into<String>, F, I>(id: S, function: F, parameters: I) -> Self
    where
        F: FnMut(&mut Bencher<'_, M>, &T) + 'static,
        I: IntoIterator<Item = T>,
    {
        Self::of(Vec::new(), parameters.into_iter().collect()).with_function(id, function)
    }

    pub fn with_function<S: Into<String>, F>(mut self, id: S, function: F) -> Self
    where
        F: FnMut(&mut Bencher<'_, M>, &T) + 'static,
    {
        self.functions.push(Fun::new(&id.into(), function));
        self
    }

    pub fn throughput<F: Fn(&T) -> Throughput + 'static>(mut self, throughput: F) -> Self {
        self.throughput = Some(Box::new(throughput));
        self
    }
}

pub struct Benchmark<M: Measurement = WallTime>(ParameterizedBenchmark<(), M>);

impl<M: Measurement> Benchmark<M> {
    pub fn new<S: Into<String>, F>(id: S, function: F) -> Self
    where
        F: FnMut(&mut Bencher<'_, M>) + 'static,
    {
        Self(ParameterizedBenchmark::of(Vec::new(), vec![()])).with_function(id, function)
    }

    pub fn with_function<S: Into<String>, F>(self, id: S, mut function: F) -> Self
    where
        F: FnMut(&mut Bencher<'_, M>) + 'static,
    {
        Self(
            self.0
                .with_function(id, move |bencher, _| function(bencher)),
        )
    }

    pub fn throughput(self, throughput: Throughput) -> Self {
        Self(self.0.throughput(move |_| throughput.clone()))
    }
}

pub trait BenchmarkDefinition<M: Measurement = WallTime> {
    fn run(self, group: &str, criterion: &mut Criterion<M>);
}

impl<M: Measurement> BenchmarkDefinition<M> for Benchmark<M> {
    fn run(self, group: &str, criterion: &mut Criterion<M>) {
        self.0.run(group, criterion)
    }
}

impl<T: Debug, M: Measurement> BenchmarkDefinition<M> for ParameterizedBenchmark<T, M> {
    fn run(self, group: &str, _: &mut Criterion<M>) {
        let (one_function, one_parameter) = (self.functions.len() == 1, self.parameters.len() == 1);
        for Fun(name, mut function) in self.functions {
            let name = Some(&*name).filter(|&name| !one_function || name != group);
            for parameter in &self.parameters {
                let value = if one_parameter {
                    None
                } else {
                    Some(format!("{:?}", parameter))
                };
                let id = [Some(group), name, value.as_deref()];
                let throughput = self.throughput.as_ref().map(|of| of(parameter));
                offer(&id, throughput.as_ref(), |bencher| {
                    function(bencher, parameter)
                });
            }
        }
    }
}

impl<M: Measurement> Criterion<M> {
    pub fn bench<B: BenchmarkDefinition<M>>(&mut self, group: &str, benchmark: B) -> &mut Self {
        benchmark.run(group, self);
        self
    }

    pub fn bench_functions<I: Debug>(
        &mut self,
        id: &str,
        functions: Vec<Fun<I, M>>,
        input: I,
    ) -> &mut Self {
        self.bench(id, ParameterizedBenchmark::of(functions, vec![input]))
    }

    pub fn bench_function_over_inputs<I, F>(
        &mut self,
        id: &str,
        function: F,
        inputs: I,
    ) -> &mut Self
    where
        I: IntoIterator,
        I::Item: Debug,
        F: FnMut(&mut Bencher<'_, M>, &I::Item) + 'static,
    {
        self.bench(id, ParameterizedBenchmark::new(id, function, inputs))
    }
}
