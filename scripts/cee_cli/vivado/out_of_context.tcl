# NOT RUN: this project has no Vivado, and none of its figures comes from this script.
# Implements the exported accelerator by itself, and leaves reports in the current folder.
#
#   vivado -mode batch -source vivado/out_of_context.tcl [-tclargs PART]
set here [file dirname [file normalize [info script]]]
set part [expr {$argc > 0 ? [lindex $argv 0] : "xcku115-flvb2104-2-e"}]

set listing [open [file join $here .. files.f]]
foreach name [read $listing] {
    read_verilog -sv [list [file join $here .. $name]]
}
close $listing
read_xdc -mode out_of_context [list [file join $here out_of_context.xdc]]

synth_design -mode out_of_context -top cee_dgcnn -part $part
opt_design
place_design
phys_opt_design
route_design

report_utilization -hierarchical -file utilization.rpt
report_timing_summary -file timing.rpt
write_checkpoint -force cee_dgcnn.dcp
