struct Zero : poplar::Vertex {
  poplar::Output<poplar::Vector<float, poplar::VectorLayout::SPAN, ALIGN>> out;
};
