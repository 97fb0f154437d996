//! What is done to each element by itself.

use std::fmt;

macro_rules! functions {
    ($($(#[$doc:meta])+ $variant:ident = $name:literal, $flops:literal, $special:literal;)+) => {
        /// An element-wise function. Those that cost the same share a variant.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Function {
            $($(#[$doc])+ $variant,)+
        }

        impl Function {
            /// Its name in profiles.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            /// The plain arithmetic for one element, in a usual fast implementation.
            pub fn flops(self) -> u64 {
                match self { $(Self::$variant => $flops,)+ }
            }

            /// The reciprocals, roots, exponentials, logarithms and sines for one element.
            pub fn special_functions(self) -> u64 {
                match self { $(Self::$variant => $special,)+ }
            }
        }
    };
}

functions! {
    /// A sum.
    Add = "add", 1, 0;
    /// A difference.
    Subtract = "subtract", 1, 0;
    /// A product or a square.
    Multiply = "multiply", 1, 0;
    /// A quotient, remainder or reciprocal.
    Divide = "divide", 1, 1;
    /// Any power.
    Power = "power", 1, 2;
    /// The greater or lesser of its operands.
    Maximum = "maximum", 1, 0;
    /// A comparison or a test.
    Compare = "compare", 1, 0;
    /// A logical or bitwise operation.
    Logic = "logic", 1, 0;
    /// One of two operands, by a condition.
    Select = "select", 1, 0;
    /// A negation, magnitude or sign.
    Negate = "negate", 1, 0;
    /// A rounding to a whole number.
    Round = "round", 1, 0;
    /// A change of type.
    Cast = "cast", 0, 0;
    /// A value that is written without reading anything.
    Fill = "fill", 0, 0;
    /// A product and a sum, as batch normalization is in inference.
    ScaleShift = "scale_shift", 2, 0;
    /// A scaling to or from a narrow integer.
    Quantize = "quantize", 3, 0;
    /// A square root or its reciprocal.
    Sqrt = "sqrt", 0, 1;
    /// An exponential.
    Exp = "exp", 1, 1;
    /// A logarithm.
    Log = "log", 1, 1;
    /// A circular function or its inverse.
    Sin = "sin", 2, 1;
    /// The error function.
    Erf = "erf", 12, 1;
    /// A rectifier.
    Relu = "relu", 1, 0;
    /// A clamp to a range, or a leaky rectifier.
    Clamp = "clamp", 2, 0;
    /// The logistic function.
    Sigmoid = "sigmoid", 2, 2;
    /// The hyperbolic tangent.
    Tanh = "tanh", 3, 2;
    /// A Gaussian error linear unit.
    Gelu = "gelu", 16, 1;
    /// An element times its sigmoid, also called swish.
    Silu = "silu", 3, 2;
    /// A hard sigmoid, or an element times that.
    HardSwish = "hard_swish", 4, 0;
    /// A rotary position embedding.
    Rotary = "rotary", 3, 0;
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
