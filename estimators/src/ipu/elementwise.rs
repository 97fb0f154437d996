//! The twelve unary, binary and broadcast-scalar families.

use vertexcost::{
    Codelet, Cost, CostModel, ElementType, Estimator, Family, FieldId, Kind, Result, Space, Target,
    TemplateArguments, Vertex,
};

use super::agreement;
use super::operations::{BINARY, BROADCAST, InnerLoop, Operations, UNARY};
use super::reference::{self, MOST_ELEMENTS};

/// One family. In `fields`, `$T` is the input type and `$R` the result's.
struct Form {
    name: &'static str,
    operations: Operations,
    fields: &'static [&'static str],
    overhead: Overhead,
}

/// The cycles besides the inner loop.
#[derive(Clone, Copy)]
enum Overhead {
    /// The workers share one vector.
    Vector { launch: u64, worker: u64 },
    /// One worker takes all rows.
    Rows { fixed: u64, row: u64 },
}

#[rustfmt::skip]
const FORMS: [Form; 12] = [
    Form {
        name: "popops::UnaryOp1D", operations: UNARY,
        fields: &["Input<Vector<$T, ONE_PTR, 8>> in", "Output<Vector<$R, SPAN, 8>> out"],
        overhead: Overhead::Vector { launch: 20, worker: 17 },
    },
    Form {
        name: "popops::UnaryOp1DInPlace", operations: UNARY,
        fields: &["InOut<Vector<$T, SPAN, 8>> inOut"],
        overhead: Overhead::Vector { launch: 20, worker: 55 },
    },
    Form {
        name: "popops::UnaryOp2D", operations: UNARY,
        fields: &[
            "Vector<Input<Vector<$T, ONE_PTR, 8>>, ONE_PTR> in",
            "Vector<Output<Vector<$R, SPAN, 8>>> out",
        ],
        overhead: Overhead::Rows { fixed: 20, row: 0 },
    },
    Form {
        name: "popops::UnaryOp2DInPlace", operations: UNARY,
        fields: &["Vector<InOut<Vector<$T, SPAN, 8>>> inOut"],
        overhead: Overhead::Rows { fixed: 20, row: 0 },
    },
    Form {
        name: "popops::BinaryOp1D", operations: BINARY,
        fields: &[
            "Input<Vector<$T, ONE_PTR, 8>> in1",
            "Input<Vector<$T, ONE_PTR, 8>> in2",
            "Output<Vector<$R, SPAN, 8>> out",
        ],
        overhead: Overhead::Vector { launch: 11, worker: 26 },
    },
    Form {
        name: "popops::BinaryOp1DInPlace", operations: BINARY,
        fields: &["InOut<Vector<$T, SPAN, 8>> in1Out", "Input<Vector<$T, ONE_PTR, 8>> in2"],
        overhead: Overhead::Vector { launch: 11, worker: 58 },
    },
    Form {
        name: "popops::BinaryOp2D", operations: BINARY,
        fields: &[
            "Vector<Input<Vector<$T, ONE_PTR, 8>>, ONE_PTR> in1",
            "Vector<Input<Vector<$T, ONE_PTR, 8>>, ONE_PTR> in2",
            "Vector<Output<Vector<$R, SPAN, 8>>> out",
        ],
        overhead: Overhead::Rows { fixed: 5, row: 0 },
    },
    Form {
        name: "popops::BinaryOp2DInPlace", operations: BINARY,
        fields: &[
            "Vector<InOut<Vector<$T, SPAN, 8>>> in1Out",
            "Vector<Input<Vector<$T, ONE_PTR, 8>>, ONE_PTR> in2",
        ],
        overhead: Overhead::Rows { fixed: 20, row: 0 },
    },
    Form {
        name: "popops::BroadcastScalar1D", operations: BROADCAST,
        fields: &[
            "Input<Vector<$T, SPAN, 8>> data",
            "Output<Vector<$R, ONE_PTR, 8>> out",
            "Input<$T> B",
        ],
        overhead: Overhead::Vector { launch: 11, worker: 20 },
    },
    Form {
        name: "popops::BroadcastScalar1DInPlace", operations: BROADCAST,
        fields: &["InOut<Vector<$T, SPAN, 8>> data", "Input<$T> B"],
        overhead: Overhead::Vector { launch: 11, worker: 20 },
    },
    Form {
        name: "popops::BroadcastScalar2DData", operations: BROADCAST,
        fields: &[
            "Vector<Input<Vector<$T, SPAN, 8>>> data",
            "Vector<Output<Vector<$R, ONE_PTR, 8>>, ONE_PTR> out",
            "Input<$T> B",
        ],
        overhead: Overhead::Rows { fixed: 20, row: 28 },
    },
    Form {
        name: "popops::BroadcastScalar2D", operations: BROADCAST,
        fields: &[
            "Vector<Input<Vector<$T, SPAN, 8>>> data",
            "Vector<Output<Vector<$R, ONE_PTR, 8>>, ONE_PTR> out",
            "Vector<Input<$T>, ONE_PTR> B",
        ],
        overhead: Overhead::Rows { fixed: 20, row: 28 },
    },
];

pub(super) fn families() -> impl Iterator<Item = Family> {
    FORMS.iter().map(|form| {
        Family::new(form.name, ["op", "T"], |arguments| form.model(arguments))
            .with_instances(form.operations.instances(form.is_in_place()))
    })
}

impl Form {
    fn is_in_place(&self) -> bool {
        self.name.ends_with("InPlace")
    }

    fn model(&self, arguments: &TemplateArguments<'_>) -> Result<CostModel> {
        let (op, input) = (arguments.get("op")?, arguments.parse::<ElementType>("T")?);
        let mut inner = self.operations.inner_loop(op, input, self.is_in_place())?;
        let (mut fields, mut overhead) = (self.fields, self.overhead);
        let mut longest = MOST_ELEMENTS;

        // Where PopLibs has other code for some operations, or lacks its usual code.
        let is_non_linearity = matches!(op, "TANH" | "SIGMOID" | "RELU" | "GELU_ERF");
        match (self.name, &mut overhead) {
            ("popops::UnaryOp1D", Overhead::Vector { worker, .. }) if op == "EXPONENT" => {
                *worker = 33
            }
            ("popops::BinaryOp1D", Overhead::Vector { worker, .. })
                if input == ElementType::Float =>
            {
                *worker = 29;
            }
            ("popops::UnaryOp1DInPlace", _) if is_non_linearity => {
                fields = &["InOut<Vector<$T, ONE_PTR, 4>> inOut", "unsigned short n"];
                longest = u16::MAX.into();
            }
            ("popops::UnaryOp2DInPlace", _) if is_non_linearity => {
                fields = &["InOut<VectorList<$T, DELTANELEMENTS>> inOut"];
                longest = reference::longest_row(input.bytes());
            }
            ("popops::BroadcastScalar2D", _)
                if input.is_float() && matches!(op, "ADD" | "SUBTRACT" | "MULTIPLY") =>
            {
                inner.cycles = 5;
            }
            _ => {}
        }

        let kind =
            if matches!(overhead, Overhead::Vector { .. }) { Kind::Multi } else { Kind::Worker };
        let codelet = declare(arguments.codelet_name(), kind, fields, op, input)?;
        let [data] = codelet.field_ids([codelet.fields()[0].name()])?;
        let space = space(&codelet, longest);
        match overhead {
            Overhead::Vector { launch, worker } => {
                reference::model(codelet, SharedVector { data, launch, worker, inner }, space)
            }
            Overhead::Rows { fixed, row } => {
                reference::model(codelet, RowByRow { data, fixed, row, inner }, space)
            }
        }
    }
}

fn declare(
    name: &str,
    kind: Kind,
    fields: &[&str],
    op: &str,
    input: ElementType,
) -> Result<Codelet> {
    let is_predicate = op.starts_with("IS_") || op.ends_with("EQUAL") || op.ends_with("_THAN");
    let (result, input) = (if is_predicate { ElementType::Bool } else { input }, input.to_string());
    let fields =
        fields.iter().map(|field| field.replace("$T", &input).replace("$R", &result.to_string()));
    let codelet = Codelet::new(name, kind, fields)?;
    let sized = codelet.fields().iter().filter(|field| field.field_type().rank() > 0);
    let codelet = codelet.clone().with_same_size(sized.map(|field| field.name()))?;
    match codelet.field_ids(["n"]) {
        Ok(_) => agreement::with_length(codelet, "n", "inOut"),
        Err(_) => Ok(codelet),
    }
}

/// One parameter gives every field: `n`, or the shape `rows`.
fn space(codelet: &Codelet, longest: u64) -> Space {
    let fields = codelet.fields().to_vec();
    if codelet.kind() == Kind::Multi {
        return Space::new([reference::length(longest)], move |point, draft| {
            let n = point.get("n");
            fields.iter().fold(draft, |draft, field| {
                match (field.name(), field.field_type().rank()) {
                    ("n", _) => draft.value("n", n),
                    (name, 0) => draft.runtime(name),
                    (name, _) => draft.size(name, n),
                }
            })
        });
    }
    Space::new([reference::rows(longest)], move |point, draft| {
        fields.iter().fold(draft, |draft, field| match field.field_type().rank() {
            0 => draft.runtime(field.name()),
            1 => draft.size(field.name(), point.rows("rows").count()),
            _ => draft.row_sizes(field.name(), point.rows("rows")),
        })
    })
}

struct SharedVector {
    data: FieldId,
    launch: u64,
    worker: u64,
    inner: InnerLoop,
}

impl Estimator for SharedVector {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let elements = vertex.field(self.data)?.size();
        let (share, workers) = reference::share(elements, target)?;
        Ok(reference::start(target)?
            .term("launch", self.launch)
            .term("worker setup", workers * self.worker)
            .term("loop", workers * self.inner.run(share))
            .flops(elements * self.inner.flops_per_element))
    }
}

struct RowByRow {
    data: FieldId,
    fixed: u64,
    row: u64,
    inner: InnerLoop,
}

impl Estimator for RowByRow {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let data = vertex.field(self.data)?;
        let inner = self.inner;
        let loops = match inner.prorated {
            true => data.sum_rows(|elements| inner.run_prorated(elements))?,
            false => data.sum_rows(|elements| inner.run_whole(elements))?,
        };
        Ok(reference::start(target)?
            .term("setup", self.fixed)
            .term("row setup", self.row * data.size())
            .term("loop", loops)
            .flops(data.element_count() * self.inner.flops_per_element)
            .caveat_if(
                self.row == 0 && data.size() > 1,
                "known fault in the reference model: rows cost nothing besides their loops",
            ))
    }
}
