# NOT RUN. 250 MHz is a clock to try, not a result.
create_clock -name aclk -period 4.0 [get_ports aclk]

# The system around the block keeps a quarter of the period on each side.
set_input_delay -clock aclk 1.0 [get_ports -filter {DIRECTION == IN && NAME != aclk}]
set_output_delay -clock aclk 1.0 [all_outputs]
