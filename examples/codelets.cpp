// Two Poplar codelets, for `vertexcost codelets --source`.
#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>

using namespace poplar;

static constexpr auto ONE_PTR = VectorLayout::ONE_PTR;

class RowSums : public Vertex {
public:
  Vector<Input<Vector<half>>> rows;
  Output<Vector<float, ONE_PTR>> sums;
  unsigned passes = 1; // over each row

  void compute() {
    for (unsigned row = 0; row != rows.size(); ++row) {
      sums[row] = 0;
      for (unsigned pass = 0; pass != passes; ++pass)
        for (half element : rows[row])
          sums[row] += float(element);
    }
  }
};

template <typename T>
class [[poplar::constraint("elem(*in) != elem(*out)")]] Scale : public MultiVertex {
public:
  static constexpr unsigned alignment = 8;
  Input<Vector<T, VectorLayout::SPAN, alignment>> in;
  Output<Vector<T, ONE_PTR, alignment>> out;
  Input<T> factor;

  void compute(unsigned worker) {
    for (unsigned i = worker; i < in.size(); i += numWorkers())
      out[i] = in[i] * *factor;
  }
};

template class Scale<half>;
template class Scale<float>;
