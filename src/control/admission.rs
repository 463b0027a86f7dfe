//! The controller that admits or rejects tasks.

use super::{Gate, Mpc, Recording, require_amount, require_index};
use crate::error::Result;
use crate::require;

/// The solver stops just inside a limit. Within this share of its range, a gate is fully open.
const SNAP: f64 = 1e-5;

/// Admits or rejects tasks by thresholds that an [`Mpc`] moves once an interval. Needs the feature
/// `mpc`.
///
/// Each type of task has a [`Gate`], whose threshold is the model's input of the same index. The
/// outputs are any measurements that are never negative, such as utilisation and unfinished work.
///
/// ```
/// use lindley::control::{AdmissionController, Arx, Gate, Mpc};
///
/// // Each hour of threshold lets in 10 hours of work, and 30 are done in an interval.
/// let model = Arx::new(1, &[-30.0], &[[1.0]], &[[10.0]])?;
/// let mpc = Mpc::new(model, 10, 2)?.with_soft_output_limits(0, f64::NEG_INFINITY..=500.0, 1.0)?;
/// let mut controller = AdmissionController::new(mpc, &[Gate::at_most(1.0..=6.0)?], 0.1)?;
///
/// controller.step(&[100.0])?;
/// assert!(controller.admits(0, 6.0)?);
/// controller.step(&[600.0])?;
/// assert!(!controller.admits(0, 2.0)?);
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct AdmissionController {
    mpc: Mpc,
    gates: Vec<Gate>,
    thresholds: Vec<f64>,
    past: Recording,
}

impl AdmissionController {
    /// A controller with every gate open. Each gate's range becomes the limits of its input, and
    /// its open end the input's target with the weight `pull`, in place of any that the `mpc` had.
    /// Without a pull, nothing opens a gate again.
    pub fn new(mut mpc: Mpc, gates: &[Gate], pull: f64) -> Result<Self> {
        let (outputs, inputs) = mpc.model().shape();
        require::same_length("gates", gates.len(), "the model's inputs", inputs)?;
        for (input, gate) in gates.iter().enumerate() {
            mpc = mpc.with_input_limits(input, gate.thresholds())?;
            mpc = mpc.with_input_target(input, gate.open_threshold(), pull)?;
        }
        Ok(Self {
            mpc,
            gates: gates.to_vec(),
            thresholds: gates.iter().map(Gate::open_threshold).collect(),
            past: Recording::new(outputs, inputs)?,
        })
    }

    /// Takes the outputs just measured, and returns the thresholds for the next interval. After
    /// an error the controller is as it was, and the old thresholds stand.
    pub fn step(&mut self, outputs: &[f64]) -> Result<&[f64]> {
        for &output in outputs {
            require_amount("a measured output", output)?;
        }
        let mut past = self.past.clone();
        if past.is_empty() {
            past.push(outputs, &self.thresholds)?;
        }
        let plan = self.mpc.plan(&past, outputs)?;
        let snap = |(&threshold, gate): (&f64, &Gate)| {
            let (open, range) = (gate.open_threshold(), gate.thresholds());
            let is_open = (threshold - open).abs() <= SNAP * (range.end() - range.start());
            if is_open { open } else { threshold }
        };
        let thresholds: Vec<f64> = plan.inputs()[0].iter().zip(&self.gates).map(snap).collect();
        past.push(outputs, &thresholds)?;
        past.keep_last(self.mpc.model().memory());
        (self.past, self.thresholds) = (past, thresholds);
        Ok(&self.thresholds)
    }

    /// Whether a task of the type with this index passes its gate now.
    pub fn admits(&self, task_type: usize, computation_time: f64) -> Result<bool> {
        let index = require_index("the task type", task_type, self.gates.len())?;
        self.gates[index].admits(computation_time, self.thresholds[index])
    }

    /// The thresholds in force.
    pub fn thresholds(&self) -> &[f64] {
        &self.thresholds
    }
}
