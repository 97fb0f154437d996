; The header of a kernel that stages a tile of floats in LDS.
.set TILE, 16 * 16

transpose:
	.amd_kernel_code_t
		enable_sgpr_kernarg_segment_ptr = 1
		enable_sgpr_workgroup_id_x = 1
		is_ptr64 = 1
		user_sgpr_count = 2
		kernarg_segment_byte_size = 2 * 8
		workgroup_group_segment_byte_size = TILE * 4
		wavefront_sgpr_count = 14
		workitem_vgpr_count = 9
		compute_pgm_rsrc1_sgprs = (14 - 1) / 8
		compute_pgm_rsrc1_vgprs = (9 - 1) / 4
	.end_amd_kernel_code_t
	s_endpgm
